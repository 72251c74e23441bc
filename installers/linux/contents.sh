#!/bin/sh
# What the deb and the rpm of each package have in common. Sourced after common.sh.
# shellcheck disable=SC2034,SC2154 # It shares variables with the scripts that source it.

maintainer=${TEMPA_MAINTAINER:-Tempa maintainers <tempa@example.com>}

# Fills $root with the files of package $1, and sets $summary and $description.
lay_out() {
  root=$work/$1
  if [ "$1" = tempa ]; then
    summary="Standards, skills and guardrails for coding agents"
    description="Tempa puts a company's engineering standards into each developer's coding
agent, and checks every tool call against its rules. This package has the
client and the administrator's tool."
    "$installers/stage.sh" "$from" "$root/usr" tempa tempa-admin
  else
    summary="Control plane for Tempa"
    description="The server signs people in, keeps each machine's profile up to date, and has
a console for rolling out rules. It stores its data in SQLite or PostgreSQL."
    "$installers/stage.sh" "$from" "$root/usr" tempa-server
    install -D -m 644 "$installers/linux/tempa-server.service" "$root/usr/lib/systemd/system/tempa-server.service"
    # It may come to hold the database's password, and systemd reads it as root.
    install -D -m 600 "$installers/linux/env" "$root/etc/tempa-server/env"
  fi
  gzip -9n "$root"/usr/share/man/man1/*
}
