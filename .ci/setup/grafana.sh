# Installs Grafana's schema and data libraries, against which test/dashboards checks the dashboard. They are not listed
# in package.json, because they are large. Their minor version is that of the image in dashboards/compose.yaml.
grafana_packages=(@grafana/data@13.2.3 @grafana/schema@13.2.3)
grafana_directory="${XDG_CACHE_HOME:-$HOME/.cache}/constraintguard-ci/grafana"
if [ "$(cat "$grafana_directory/installed" 2>/dev/null)" != "${grafana_packages[*]}" ]; then
  mkdir -p "$grafana_directory"
  npm install --prefix "$grafana_directory" --ignore-scripts --no-audit --no-fund --loglevel=error "${grafana_packages[@]}"
  echo "${grafana_packages[*]}" >"$grafana_directory/installed"
fi
export CG_TEST_GRAFANA_PACKAGES="$grafana_directory/node_modules"
