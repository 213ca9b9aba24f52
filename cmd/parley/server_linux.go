package main

import "parley/internal/app/cli/host"

var server = host.Server
