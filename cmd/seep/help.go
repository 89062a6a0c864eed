package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/agnivade/levenshtein"

	"seep/internal/config"
)

func (c command) synopsis() string { return "seep " + c.name + " " + c.arguments }

func (c command) writeHelp(out io.Writer) error {
	_, err := fmt.Fprintf(out, "Usage: %s\n      %s\n\n%s\n", c.synopsis(), c.summary, strings.TrimPrefix(c.details, "\n"))
	return err
}

func writeHelp(out io.Writer) error {
	_, err := io.WriteString(out, `Seep counts requests over time and limits them. It speaks the Redis protocol.

Usage:
  seep [FILE.conf] [--SETTING VALUE ...]
      run the server
`)
	err = errors.Join(err, writeCommands(out, ""))
	_, printErr := io.WriteString(out, "  seep help [COMMAND]\n  seep --version\n\n")
	config.Usage(out)
	return errors.Join(err, printErr)
}

// writeCommands lists the commands whose names start with prefix.
func writeCommands(out io.Writer, prefix string) error {
	var text []byte
	for _, c := range commands {
		if strings.HasPrefix(c.name, prefix) {
			text = fmt.Appendf(text, "  %s\n      %s\n", c.synopsis(), c.summary)
		}
	}
	_, err := out.Write(text)
	return err
}

// unknownCommand explains args, which came after prefix and name no command.
func unknownCommand(prefix string, args []string) error {
	if len(args) == 0 || strings.HasPrefix(args[0], "-") {
		return fmt.Errorf("expected a command after %s; see seep %s--help", strings.TrimSpace(prefix), prefix)
	}
	problem := "unknown command " + quoteWord(args[0])
	for _, c := range commands {
		for word := range strings.FieldsSeq(strings.TrimPrefix(c.name, prefix)) {
			if levenshtein.ComputeDistance(strings.ToLower(args[0]), word) <= 2 {
				before, _, _ := strings.Cut(c.name, word)
				return fmt.Errorf("%s; did you mean seep %s?", problem, before+word)
			}
		}
	}
	return fmt.Errorf("%s; see seep %s--help", problem, prefix)
}
