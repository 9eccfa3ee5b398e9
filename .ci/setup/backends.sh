# Installs the telemetry backends that test/backends exports to. None is registered as a system service.
backends_directory="${XDG_CACHE_HOME:-$HOME/.cache}/constraintguard-ci/backends"
mkdir -p "$backends_directory/bin"

if [ ! -x "$backends_directory/conda/bin/otel-tui" ]; then
  micromamba create --yes --quiet --prefix "$backends_directory/conda" --channel conda-forge \
    jaeger-all-in-one=1.31 otel-tui=0.7
fi
if [ ! -x "$backends_directory/prometheus/usr/bin/promtool" ]; then
  apt-get update -qq
  (cd "$backends_directory" && apt-get download -qq prometheus && dpkg -x prometheus_*.deb prometheus && rm prometheus_*.deb)
fi
# otel-tui requires a terminal, which tmux provides.
command -v tmux >/dev/null || { apt-get update -qq && apt-get install -qq --yes tmux; }

ln -sf "$backends_directory"/conda/bin/{jaeger-all-in-one,otel-tui} "$backends_directory"/prometheus/usr/bin/{prometheus,promtool} \
  "$backends_directory/bin"
export PATH="$backends_directory/bin:$PATH"
