# Installs the agent CLIs that test/hooks runs against a scripted model. They are not listed in package.json, because
# they are large and one is proprietary.
agent_clis=(@anthropic-ai/claude-code@2.1.361 @openai/codex@0.182.0 @google/gemini-cli@0.72.0
  @github/copilot@1.0.102 opencode-ai@1.19.6 @qwen-code/qwen-code@0.35.1)
agent_clis_directory="${XDG_CACHE_HOME:-$HOME/.cache}/constraintguard-ci/agent-clis"
if [ "$(cat "$agent_clis_directory/installed" 2>/dev/null)" != "${agent_clis[*]}" ]; then
  mkdir -p "$agent_clis_directory"
  npm install --prefix "$agent_clis_directory" --no-audit --no-fund --loglevel=error "${agent_clis[@]}"
  echo "${agent_clis[*]}" >"$agent_clis_directory/installed"
fi
# The tests read CG_TEST_AGENT_CLIS instead of PATH, so that they never run the developer's own agent installation.
export CG_TEST_AGENT_CLIS="$agent_clis_directory/node_modules/.bin"
