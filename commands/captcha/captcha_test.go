package captcha

import (
	"encoding/json"
	"math"
	"testing"
	"time"
)

const threeLevels = `{"duration":30,"levels":[
	{"visitor_threshold":500,"difficulty_factor":5000},
	{"visitor_threshold":50,"difficulty_factor":7},
	{"visitor_threshold":4294967295,"difficulty_factor":4294967295}]}`

func TestDifficultyIsThatOfTheHighestLevelReached(t *testing.T) {
	c, err := Parse([]byte(threeLevels), time.Hour)
	if err != nil {
		t.Fatal(err)
	}
	for count, want := range map[int64]uint32{
		1: 7, 50: 7, 499: 7, 500: 5000, math.MaxUint32 - 1: 5000, math.MaxUint32: math.MaxUint32, math.MaxInt64: math.MaxUint32,
	} {
		if got := c.Terms(count); got != (Terms{30 * time.Second, want}) {
			t.Errorf("visitor %d gets %+v, want a difficulty of %d", count, got, want)
		}
	}
}

func FuzzAcceptedJSONGivesSoundTerms(f *testing.F) {
	f.Add([]byte(threeLevels), uint32(77))
	f.Add([]byte(`{"difficulty":500,"duration":30,"challenge":"abc"}`), uint32(0))
	f.Fuzz(func(t *testing.T, text []byte, count uint32) {
		check := func(terms Terms) {
			if out := terms.AppendJSON(nil); terms.Duration <= 0 || terms.Duration > time.Hour || !json.Valid(out) {
				t.Errorf("the terms are %s", out)
			}
		}
		if _, terms, err := ParseChallenge(text, time.Hour); err == nil {
			check(terms)
		}
		if c, err := Parse(text, time.Hour); err == nil {
			now, next := c.Terms(int64(count)), c.Terms(int64(count)+1)
			if check(now); now.Difficulty == 0 || next.Difficulty < now.Difficulty {
				t.Errorf("difficulty goes from %d to %d", now.Difficulty, next.Difficulty)
			}
		}
	})
}
