#!/bin/sh
# For the server's deb and rpm. A first install starts nothing, and an upgrade restarts what runs.
set -e
getent passwd tempa-server > /dev/null ||
  useradd --system --user-group --home-dir /var/lib/tempa-server --shell /usr/sbin/nologin tempa-server
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload || true
  systemctl try-restart tempa-server.service || true
fi
