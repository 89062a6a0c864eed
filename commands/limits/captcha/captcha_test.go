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

func TestNamesAreExact(t *testing.T) {
	const levels = `"levels":[{"visitor_threshold":1,"difficulty_factor":7,"Difficulty_Factor":8,"VISITOR_THRESHOLD":"x"}]`
	c, err := Parse([]byte(`{`+levels+`,"duration":30,"Duration":40,"Levels":null,"levelſ":1}`), time.Hour)
	if err != nil || c.Terms(1) != (Terms{30 * time.Second, 7}) {
		t.Errorf("the captcha is %v, %v", c, err)
	}
	id, terms, err := ParseChallenge([]byte(`{"difficulty":5,"duration":30,"challenge":"a","Difficulty":6,"DURATION":40,"Challenge":"b"}`), time.Hour)
	if err != nil || id != "a" || terms != (Terms{30 * time.Second, 5}) {
		t.Errorf("the challenge is %q, %+v, %v", id, terms, err)
	}
	for text, want := range map[string]string{
		`{` + levels + `,"Duration":30}`:                                             "duration is missing",
		`{"duration":30,"levels":[{"Visitor_threshold":1,"difficulty_factor":7}]}`:   "a level's visitor_threshold is missing",
		`{"duration":30,"levels":[{"visitor_threshold":"1","difficulty_factor":7}]}`: "levels.visitor_threshold cannot be the JSON string",
	} {
		if _, err := Parse([]byte(text), time.Hour); err == nil || err.Error() != want {
			t.Errorf("%s gives %v, want %q", text, err, want)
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
