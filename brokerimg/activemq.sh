#!/bin/bash
# The commands of ActiveMQ's start script that Compose files use.
set -eu

exit_with_usage() {
  echo "activemq: $1 is not supported; usage: activemq console [-Dname=value]... [xbean:FILE] | activemq status" >&2
  exit 2
}

case "${1:-}" in
  console) shift ;;
  status) exec /mqbroker health ;;
  *) exit_with_usage "the command '${1:-}'" ;;
esac

config="${ACTIVEMQ_CONF:-$ACTIVEMQ_HOME/conf}/activemq.xml"
for argument; do
  case "$argument" in
    -D*) export ACTIVEMQ_OPTS="${ACTIVEMQ_OPTS:-} ${argument@Q}" ;;
    xbean:*) config="$argument" ;;
    *) exit_with_usage "the argument '$argument'" ;;
  esac
done
exec /mqbroker serve --config "$config" --admin 0.0.0.0:8161
