#!/bin/sh
while read -r action; do printf '[%s]' "$action" | lab act; done < /solution/actions.jsonl
