package transcripts

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// transcript is one case of a file.
type transcript struct {
	title     string
	settings  []string
	protocols []int
	seepOnly  bool
	steps     []step
}

type action int

const (
	turnTo action = iota
	sendCommand
	sendBytes
	expectReply
	advance
	stepClock
	restart
)

type step struct {
	action   action
	line     line
	name     string         // of the connection, for turnTo
	args     []string       // for sendCommand and sendBytes
	want     map[int]string // by protocol, for expectReply
	duration time.Duration  // for advance, stepClock and restart
}

// line is a line of a file with its continuations joined.
type line struct {
	number int
	text   string
}

var (
	prompt     = regexp.MustCompile(`^(\d*)>$`)
	ownCommand = regexp.MustCompile(`(?i)\b(MCAPTCHA_CACHE|RATE|CL)\.[A-Z]`)
)

func parse(text string) ([]*transcript, error) {
	var cases []*transcript
	for _, l := range joinLines(text) {
		if title, ok := strings.CutPrefix(l.text, "== "); ok {
			cases = append(cases, &transcript{title: title, protocols: []int{2, 3}})
		} else if len(cases) == 0 {
			return nil, fmt.Errorf("line %d: a case starts with == and a title", l.number)
		} else if err := cases[len(cases)-1].add(l); err != nil {
			return nil, fmt.Errorf("line %d: %w", l.number, err)
		}
	}
	for _, c := range cases {
		for i, s := range c.steps {
			if s.action == sendCommand && (i+1 == len(c.steps) || c.steps[i+1].action != expectReply) {
				return nil, fmt.Errorf("line %d: the command has no reply", s.line.number)
			}
		}
	}
	return cases, nil
}

func joinLines(text string) []line {
	var lines []line
	for i, raw := range strings.Split(text, "\n") {
		trimmed := strings.TrimSpace(raw)
		switch {
		case trimmed == "" || raw[0] == '#':
		case raw[0] != trimmed[0] && len(lines) > 0:
			lines[len(lines)-1].text += " " + trimmed
		default:
			lines = append(lines, line{i + 1, trimmed})
		}
	}
	return lines
}

func (c *transcript) add(l line) (err error) {
	word, rest, _ := strings.Cut(l.text, " ")
	if match := prompt.FindStringSubmatch(word); match != nil {
		return c.addCommand(l, match[1], rest)
	}
	s := step{line: l}
	switch word {
	case "settings", "protocol", "seep-only":
		return c.setOption(word, rest)
	case "resp3":
		if len(c.steps) == 0 || c.steps[len(c.steps)-1].action != expectReply {
			return errors.New("resp3 must follow a reply")
		}
		c.steps[len(c.steps)-1].want[3] = rest
		return nil
	case "send":
		s.action = sendBytes
		s.args, err = splitArgs(rest)
	case "advance":
		s.action = advance
		s.duration, err = time.ParseDuration(rest)
	case "step":
		s.action, c.seepOnly = stepClock, true
		s.duration, err = time.ParseDuration(rest)
	case "restart":
		s.action, c.seepOnly = restart, true
		if rest != "" {
			s.duration, err = time.ParseDuration(strings.TrimPrefix(rest, "after "))
		}
	default:
		s.action, s.want = expectReply, map[int]string{2: l.text, 3: l.text}
	}
	c.steps = append(c.steps, s)
	return err
}

func (c *transcript) addCommand(l line, connection, command string) error {
	if connection == "" {
		connection = firstConnection
	}
	c.steps = append(c.steps, step{action: turnTo, line: l, name: connection})
	if command == "" {
		return nil
	}
	c.seepOnly = c.seepOnly || ownCommand.MatchString(command)
	args, err := splitArgs(command)
	c.steps = append(c.steps, step{action: sendCommand, line: l, args: args})
	return err
}

func (c *transcript) setOption(name, value string) (err error) {
	switch {
	case name == "settings":
		c.settings, err = splitArgs(value)
	case name == "protocol" && value == "2":
		c.protocols = []int{2}
	case name == "protocol" && value == "3":
		c.protocols = []int{3}
	case name == "seep-only" && value != "":
		c.seepOnly = true
	default:
		err = fmt.Errorf("%s cannot be followed by %q", name, value)
	}
	return err
}

func splitArgs(text string) ([]string, error) {
	var args []string
	for text = strings.TrimSpace(text); text != ""; text = strings.TrimSpace(text) {
		arg, closed := "", true
		switch text[0] {
		case '"':
			quoted, err := strconv.QuotedPrefix(text)
			text, closed = text[len(quoted):], err == nil
			arg, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
		case '\'':
			arg, text, closed = strings.Cut(text[1:], "'")
		default:
			arg, text, _ = strings.Cut(text, " ")
		}
		if !closed {
			return nil, fmt.Errorf("argument %d is badly quoted", len(args)+1)
		}
		args = append(args, arg)
	}
	return args, nil
}
