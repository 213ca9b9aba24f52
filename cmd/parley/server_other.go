//go:build !linux

package main

import "parley/internal/app/cli"

var server = cli.NoServer
