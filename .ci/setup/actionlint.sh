# Installs actionlint, with which test/gate checks the GitHub Action and its example workflow.
actionlint_directory="${XDG_CACHE_HOME:-$HOME/.cache}/constraintguard-ci/actionlint"
if [ ! -x "$actionlint_directory/bin/actionlint" ]; then
  micromamba create --yes --quiet --prefix "$actionlint_directory" --channel conda-forge actionlint
fi
export PATH="$actionlint_directory/bin:$PATH"
