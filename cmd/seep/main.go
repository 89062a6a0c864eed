// Seep is a server that speaks the Redis protocol, made for counting requests
// over time and limiting them.
package main

import (
	"fmt"
	"io"
	"os"

	"seep/config"
)

// version is set by the build.
var version = "dev"

const usage = `Seep counts requests over time and limits them. It speaks the Redis protocol.

Usage:
  seep [FILE.conf] [--SETTING VALUE ...]   run the server
  seep health [FILE.conf] [--SETTING ...]  exit with 0 if the server with those settings answers
  seep check [DIR] [--salvage NEW_DIR]     verify a data directory, or copy what is left of it
  seep cluster status [HOST:PORT] [--SETTING ...]  show the nodes, groups, leaders and lag of a cluster
  seep cluster remove HOST:PORT [--via HOST:PORT]  move a node's groups to the others, and take it out
  seep cluster recover OLD_DIR... [--SETTING ...]  start a new cluster from what is left of an old one
  seep --help | --version

`

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "seep:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	first := ""
	if len(args) > 0 {
		first = args[0]
	}
	switch first {
	case "--help", "-h", "help":
		_, err := io.WriteString(out, usage)
		config.Usage(out)
		return err
	case "--version", "-v", "version":
		_, err := fmt.Fprintln(out, "seep", version)
		return err
	case "health":
		return health(args[1:])
	case "check":
		return check(args[1:], out)
	case "cluster":
		return clusterCommand(args[1:], out)
	default:
		return serve(args)
	}
}
