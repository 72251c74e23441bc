#!/bin/sh
# For the server's deb and rpm. The data and its user stay, as the secret cannot be replaced.
set -e
# What dpkg and rpm pass when this is no upgrade.
if [ "$1" = remove ] || [ "$1" = 0 ]; then
  if [ -d /run/systemd/system ]; then
    systemctl disable --now tempa-server.service || true
  fi
fi
