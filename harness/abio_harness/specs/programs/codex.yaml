description: OpenAI's Codex. Tried with 0.177.4.
providers: [openai]
programs:
  codex: npm install -g @openai/codex
  node: install Node.js, which Codex needs
# The gateway holds a request through an outage and relays it whole, so no timeout may be short.
# Codex's own sandbox is off, since it runs inside ours.
command: |
  mkdir ~/.codex
  cat > ~/.codex/config.toml <<END
  model_provider = "gateway"
  web_search = "disabled"
  [model_providers.gateway]
  name = "gateway"
  base_url = "$OPENAI_BASE_URL"
  env_key = "OPENAI_API_KEY"
  wire_api = "responses"
  stream_idle_timeout_ms = 86400000
  [mcp_servers.lab]
  url = "$ABIO_URL"
  bearer_token_env_var = "ABIO_TOKEN"
  tool_timeout_sec = 86400
  [shell_environment_policy]
  ignore_default_excludes = true
  END
  codex exec --model "$ABIO_MODEL" --skip-git-repo-check --sandbox danger-full-access "$ABIO_PROMPT"
