description: A minimal agent whose one tool is a shell. Tried with 2.4.6.
providers: [anthropic, openai, openai-chat]
programs:
  mini: uv tool install --compile-bytecode mini-swe-agent
# The gateway holds a request through an outage, and counts the cost. The agent's own prompt is
# about fixing a repository, so ours replaces it.
command: |
  export MSWEA_CONFIGURED=1 MSWEA_COST_TRACKING=ignore_errors LITELLM_LOCAL_MODEL_COST_MAP=True
  export MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT=1
  cat > ~/lab.yaml <<END
  agent:
    instance_template: |
      {{task}}

      Use the bash tool in every reply. Each command runs in a new shell.
      Once the episode has ended, run this alone: echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT
  environment: {timeout: 600}
  model: {model_kwargs: {timeout: 86400}}
  END
  mini --yolo --exit-immediately --cost-limit 0 -c mini.yaml -c ~/lab.yaml --task "$ABIO_PROMPT" \
    --model "${ANTHROPIC_BASE_URL:+anthropic}${OPENAI_BASE_URL:+openai}/$ABIO_MODEL"
