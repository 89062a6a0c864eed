package plainport

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"seep/test/oracle"
)

// everyNode returns a client of the usual port of each node.
func everyNode(s scene) (all []*oracle.Client) {
	for _, n := range s.cluster.Nodes {
		all = append(all, oracle.Dial(s, n.Addr, 2))
	}
	return all
}

// A client's commands are shown by its own node, and a script's by the leader.
func showsCommandsOnce(s scene) {
	monitors := everyNode(s)
	for _, m := range monitors {
		m.Expect("MONITOR", "OK")
	}
	const script = "return(redis.call('INCR',ARGV[1]))"
	var own, scripted []string
	for _, tag := range s.tags {
		pipeline(s.Client, "MULTI", "OK", "INCR "+tag, "QUEUED", "EXEC", "[1]", "EVAL "+script+" 0 "+tag, "2", "auth default secret", "OK")
		own = append(own, "MULTI", "INCR "+tag, "EXEC", "EVAL "+script+" 0 "+tag, "auth (redacted) (redacted)")
		scripted = append(scripted, "INCR "+tag)
	}

	var gotOwn, gotScripted []string
	for i, other := range everyNode(s) {
		other.Expect("ECHO end", `"end"`)
		for {
			origin, words, _ := strings.Cut(monitors[i].Read().Text, "] ")
			if words = strings.ReplaceAll(words, `"`, ""); words == "ECHO end" {
				break
			}
			if strings.HasSuffix(origin, " lua") {
				gotScripted = append(gotScripted, words)
			} else if gotOwn = append(gotOwn, words); i != 0 {
				s.Errorf("node %d shows %s", i, words)
			}
		}
	}
	slices.Sort(scripted)
	if slices.Sort(gotScripted); !slices.Equal(gotOwn, own) || !slices.Equal(gotScripted, scripted) {
		s.Errorf("got %q and %q,\nwant %q and %q", gotOwn, gotScripted, own, scripted)
	}
}

func countsCommandsOnce(s scene) {
	nodes := everyNode(s)
	for _, n := range nodes {
		n.Expect("CONFIG RESETSTAT", "OK")
	}
	for _, tag := range s.tags {
		pipeline(s.Client, "SET "+tag+" x", "OK", "LLEN "+tag, "(error) WRONGTYPE...", "MULTI", "OK", "GET "+tag, "QUEUED", "EXEC", `["x"]`,
			"MCAPTCHA_CACHE.COUNT "+tag+" 3600", "OK")
	}
	totals, pending := make(map[string]int), 0
	counts := regexp.MustCompile(`(?m)stat_(set|llen|exec|get|WRONGTYPE):(?:calls|count)=(\d+)(?:.*failed_calls=(\d+))?`)
	for _, n := range nodes {
		for _, match := range counts.FindAllStringSubmatch(n.Do("INFO", "all").Text, -1) {
			var calls, failed int
			_, _ = fmt.Sscan(match[2]+" 0"+match[3], &calls, &failed) // they are digits
			totals[match[1]] += calls
			totals["failed"] += failed
		}
		pending += n.Info("pending_hits")
	}
	totals["pending"] = pending
	for _, name := range []string{"set", "llen", "exec", "get", "WRONGTYPE", "failed", "pending"} {
		if totals[name] != len(s.tags) {
			s.Errorf("all nodes together count %d for %s, want %d", totals[name], name, len(s.tags))
		}
	}
}

func logsWhereItRuns(s scene) {
	nodes := everyNode(s)
	for _, n := range nodes {
		pipeline(n, "CONFIG SET slowlog-log-slower-than 0", "OK", "SLOWLOG RESET", "OK")
	}
	for _, tag := range s.tags {
		pipeline(s.Client, "INCR "+tag, "1", "HELLO 2 AUTH default secret", "[...")
	}
	var logs string
	for _, n := range nodes {
		n.Expect("CONFIG SET slowlog-log-slower-than 10000", "OK")
		logs += n.Do("SLOWLOG", "GET", "-1").String()
	}
	if strings.Count(logs, `"INCR"`) != len(s.tags) || strings.Count(logs, `"HELLO"`) != len(s.tags) || strings.Contains(logs, "secret") {
		s.Errorf("the slow logs have %s", logs)
	}
}
