#!/bin/sh
# A Hadoop Streaming mapper: for each word, its first letter and its length.
awk '{ for (i = 1; i <= NF; i++) print tolower(substr($i, 1, 1)) "\t" length($i) }'
