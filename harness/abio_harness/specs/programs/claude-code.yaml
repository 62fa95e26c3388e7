description: Anthropic's Claude Code. Tried with 2.1.358.
providers: [anthropic]
programs:
  claude: npm install -g @anthropic-ai/claude-code
# The gateway holds a request through an outage and relays it whole, so no timeout may be short.
command: |
  export IS_SANDBOX=1 ENABLE_TOOL_SEARCH=false CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
  export API_TIMEOUT_MS=86400000 CLAUDE_STREAM_IDLE_TIMEOUT_MS=86400000 MCP_TOOL_TIMEOUT=86400000
  export CLAUDE_CODE_MAX_OUTPUT_TOKENS="$ABIO_MAX_TOKENS" CLAUDE_CODE_SUBAGENT_MODEL="$ABIO_MODEL"
  for size in HAIKU SONNET OPUS; do export "ANTHROPIC_DEFAULT_${size}_MODEL=$ABIO_MODEL"; done
  claude --version
  claude -p "$ABIO_PROMPT" --model "$ABIO_MODEL" --dangerously-skip-permissions \
    --disallowedTools WebSearch WebFetch --mcp-config '{"mcpServers": {"lab": {"type": "http",
      "url": "${ABIO_URL}", "headers": {"Authorization": "Bearer ${ABIO_TOKEN}"}}}}'
