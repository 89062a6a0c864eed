package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"seep/config"
	"seep/persist"
)

var errCheckUsage = errors.New("usage: seep check [DIR] [--salvage NEW_DIR]")

// check verifies a data directory, or salvages it into a new one.
func check(args []string, out io.Writer) error {
	dir, salvageTo, err := parseCheck(args)
	if err != nil {
		return err
	}
	if salvageTo != "" {
		return salvage(dir, salvageTo, out)
	}
	report, err := persist.Check(dir)
	if err != nil {
		return err
	}
	text := lines("ok", report.Whole) + lines("note", report.Notes) + lines("damaged", report.Damage)
	switch {
	case report.Refusal != nil:
		err = report.Refusal
	case len(report.Damage) > 0:
		err = fmt.Errorf("%s has damage, but a server will start there and lose nothing", dir)
	default:
		text += dir + " is whole\n"
	}
	_, printErr := io.WriteString(out, text)
	return errors.Join(err, printErr)
}

func parseCheck(args []string) (dir, salvageTo string, err error) {
	flags := flag.NewFlagSet("check", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&salvageTo, "salvage", "", "")
	flags.StringVar(&dir, "dir", "", "") // as the server spells it
	if err = flags.Parse(args); err == nil && flags.NArg() > 0 && dir == "" {
		dir = flags.Arg(0)
		err = flags.Parse(flags.Args()[1:])
	}
	if err != nil || flags.NArg() > 0 {
		return "", "", errCheckUsage
	}
	if dir == "" {
		settings, _, err := config.Load(nil, os.Environ())
		if err != nil {
			return "", "", err
		}
		dir = settings.Dir
	}
	return dir, salvageTo, nil
}

func salvage(from, to string, out io.Writer) error {
	losses, err := persist.Salvage(from, to)
	if err != nil {
		return err
	}
	what := "all the data"
	if len(losses) > 0 {
		what = "what is left"
	}
	_, err = fmt.Fprintf(out, "%s%s holds %s; start the server with --dir %[2]s\n", lines("lost", losses), to, what)
	return err
}

func lines[T any](label string, items []T) string {
	var text []byte
	for _, item := range items {
		text = fmt.Appendf(text, "%-8s %v\n", label, item)
	}
	return string(text)
}
