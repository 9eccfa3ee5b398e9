# Installs the runtimes and the framework that test/runtimes runs the built library in. They are not listed in
# package.json, because they are large.
runtime_packages=(bun@1.5.0 workerd@1.20270101.1 @mastra/core@1.85.0)
export CG_TEST_RUNTIMES="${XDG_CACHE_HOME:-$HOME/.cache}/constraintguard-ci/runtimes"
if [ "$(cat "$CG_TEST_RUNTIMES/installed" 2>/dev/null)" != "${runtime_packages[*]}" ]; then
  mkdir -p "$CG_TEST_RUNTIMES"
  npm install --prefix "$CG_TEST_RUNTIMES" --no-audit --no-fund --loglevel=error "${runtime_packages[@]}"
  echo "${runtime_packages[*]}" >"$CG_TEST_RUNTIMES/installed"
fi
