#!/bin/sh
# Stands in for a job that only one machine may run at a time.
while echo "$HUSTINGS_NODE works with token $HUSTINGS_TOKEN"; do sleep 2; done
