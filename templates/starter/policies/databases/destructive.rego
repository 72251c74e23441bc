# Commands that drop or empty a database.
package databases

import data.helpers

# example ask: psql -c 'DROP TABLE users'
# example ask: mysql shop -e "truncate orders"
# example ask: sqlite3 app.db 'select 1; delete from sessions;'
# example ask: echo 'drop database shop' | psql
# example pass: psql -c "DELETE FROM sessions WHERE expires < now()"
# example pass: psql -c "SELECT * FROM events WHERE kind = 'drop table'"
decisions contains {
	"id": "databases/destructive-sql",
	"action": "ask",
	"reason": "This drops data, or changes every row of a table. Add a WHERE clause, or write a migration for the developer to review.",
} if {
	input.call.program in {"psql", "mysql", "mariadb", "sqlite3", "duckdb", "clickhouse-client", "sqlcmd"}
	some text in sql_texts
	some statement in split(lower(text), ";")
	is_destructive(regex.split(`\s+`, trim_space(statement)))
}

# example ask: dropdb shop
# example ask: redis-cli -n 2 FLUSHALL
# example ask: mongosh shop --eval 'db.users.drop()'
# example pass: redis-cli get flushall-count
# example pass: mongosh shop --eval 'db.users.find()'
decisions contains {
	"id": "databases/drop",
	"action": "ask",
	"reason": "This erases a whole database or collection. Remove only the records you mean, or work in a throwaway database.",
} if {
	input.call.program in {"dropdb", "mysqladmin", "redis-cli", "valkey-cli", "mongosh", "mongo"}
	erases_store
	not helpers.is_rehearsal
}

# example ask: npx prisma migrate reset
# example ask: bundle exec rails db:drop
# example ask: python manage.py flush
# example ask: php artisan migrate:fresh
# example pass: npx prisma migrate dev
# example pass: python manage.py migrate
decisions contains {
	"id": "databases/reset",
	"action": "ask",
	"reason": "This empties the project's database. Apply a new migration instead, or check with the developer that the data can go.",
} if {
	input.call.program in {"prisma", "rails", "rake", "python", "python3", "php", "supabase"}
	some command in [
		["migrate", "reset"], ["db", "reset"], ["db:drop"], ["db:reset"], ["manage.py", "flush"],
		["artisan", "migrate:fresh"], ["artisan", "db:wipe"],
	]
	helpers.starts_with(command)
	not helpers.is_rehearsal
}

sql_texts contains operand if some operand in input.call.operands

sql_texts contains input.call.options[_][_]

# SQL from a pipe or a here-document is somewhere in the command line, after a quote or a line break.
sql_texts contains regex.replace(input.event.command, `(?i)['"\n]\s*(drop|truncate|delete|update)\b`, "; $1") if reads_input

reads_input if count(input.call.input_from) > 0

reads_input if startswith(input.parsed.redirects[_].op, "<<")

is_destructive(words) if words[0] in {"drop", "truncate"}

is_destructive(words) if {
	words[0] in {"delete", "update"}
	not "where" in words
}

erases_store if input.call.program == "dropdb"

erases_store if lower(input.call.operands[_]) in {"drop", "flushall", "flushdb"}

erases_store if {
	some call in [".drop(", ".dropDatabase(", ".deleteMany({})"]
	contains(input.call.options["--eval"][_], call)
}
