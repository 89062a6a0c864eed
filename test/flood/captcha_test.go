package flood

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	addCaptcha = `MCAPTCHA_CACHE.ADD_CAPTCHA site {"duration":30,"levels":[` +
		`{"visitor_threshold":1,"difficulty_factor":50},{"visitor_threshold":40,"difficulty_factor":5000}]}`
	addVisitor = "MCAPTCHA_CACHE.ADD_VISITOR site"
	visitors   = "MCAPTCHA_CACHE.GET site"

	addChallenge = `MCAPTCHA_CACHE.ADD_CHALLENGE site {"difficulty":50,"duration":30,"challenge":"c#"}`
	hasChallenge = "EXISTS mcap:challenge::{site}:c#"
	getChallenge = "MCAPTCHA_CACHE.GET_CHALLENGE site c#"
	setToken     = "SET mcaptcha:token:site:t# site EX 30"
	hasToken     = "EXISTS mcaptcha:token:site:t#"
	getToken     = "GET mcaptcha:token:site:t#"
	deleteToken  = "DEL mcaptcha:token:site:t#"
)

// terms is the reply that gives a visitor a difficulty.
func terms(difficulty int) string {
	return strconv.Quote(fmt.Sprintf(`{"duration":30,"difficulty_factor":%d}`, difficulty))
}

func TestVisitorsGetThrough(t *testing.T) {
	t.Parallel()
	underEachPressure(t, func(n *node, press func()) {
		n.Expect(addCaptcha, "OK")
		press()
		for visitor := 1; visitor <= 80 && !n.t.Failed(); visitor++ {
			step := func(command, want string) {
				n.t.Helper()
				n.expectAll(numbered(command, visitor, visitor+1), want)
			}
			if visitor < 40 {
				step(addVisitor, terms(50))
			} else {
				step(addVisitor, terms(5000))
			}
			step(addChallenge, "OK")
			step("SET new:# 1", oom)
			n.Advance(100 * time.Millisecond)
			step(getChallenge, terms(50))
			step(setToken, "OK")
			step("SET new:# 1", oom)
			step(getToken, `"site"`)
			step(deleteToken, "1")
		}
	})
}

// stream sends a command for each number in a range, a hundred in a millisecond.
func (n *node) stream(command string, from, to int) {
	n.t.Helper()
	for batch := range slices.Chunk(numbered(command, from, to), 100) {
		n.expectAll(batch, "OK")
		n.Advance(time.Millisecond)
		if n.t.Failed() {
			n.t.FailNow()
		}
	}
}

func TestNothingIsDroppedWhileThereIsRoom(t *testing.T) {
	t.Parallel()
	const many = 5000 // more than a sixteenth holds
	n := start(t)
	n.stream(addChallenge, 0, many)
	n.stream(setToken, 0, many)
	n.Expect("DBSIZE", strconv.Itoa(2*many))
}

func TestOnlySmallTokensThatExpireAreLetIn(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.floodTwice()
	n.Expect("SET mcaptcha:token:site:a site", oom)
	n.Expect("SET mcaptcha:token:site:a "+strings.Repeat("x", 64<<10)+" EX 30", oom)
	n.Expect("SET mcaptcha:other:site:a site EX 30", oom)
	n.Expect("SET mcaptcha:token:site:a site EX 30", "OK")
}

func TestAFloodOfCaptchasIsBounded(t *testing.T) {
	t.Parallel()
	n := start(t)
	n.Expect(addCaptcha, "OK")
	n.floodTwice()
	n.fill(strings.Replace(addCaptcha, "site", "site#", 1))
	if used := n.Info("used_memory"); used > maxMemory+3*maxMemory/16 {
		t.Errorf("%d bytes are in use, with a cap of %d", used, maxMemory)
	}
	n.Expect(addVisitor, terms(50))
	n.expectAll(numbered(addChallenge, 0, 1), "OK")
	n.expectAll(numbered(setToken, 0, 1), "OK")
}

func TestATokenIsTakenWhileAScriptHoldsAllTheOthers(t *testing.T) {
	t.Parallel()
	const many = 3000 // more than a sixteenth holds
	n := start(t)
	n.floodTwice()
	n.stream("SET mcaptcha:token:{"+keyIn[heldShard]+"}:# site EX 30", 0, many)
	release := n.holdShard()
	n.expectAll(elsewhere(numbered(setToken, 0, 100)), "OK")
	release()
}
