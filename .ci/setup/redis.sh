# Installs Debian's Redis for test/examples, without the redis-server package, which would register a system service.
# The test starts the server itself, on a loopback port.
redis_directory="${XDG_CACHE_HOME:-$HOME/.cache}/constraintguard-ci/redis"
if ! "$redis_directory/bin/redis-server" --version >/dev/null 2>&1; then
  apt-get update -qq
  # redis-tools has the server binary. The redis-server package adds only this symbolic link and the service.
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends redis-tools >/dev/null
  mkdir -p "$redis_directory/bin"
  ln -sf /usr/bin/redis-check-rdb "$redis_directory/bin/redis-server"
fi
export PATH="$redis_directory/bin:$PATH"
