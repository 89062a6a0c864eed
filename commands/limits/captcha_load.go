package limits

import (
	"seep/commands/exec"
	"seep/internal/slot"
	"seep/internal/traffic"
	"seep/store"
)

// CaptchaLoad is how hard a captcha is pressed.
type CaptchaLoad struct {
	DB         int
	Name       string
	Count      int64  // the visitors that have not leaked
	Difficulty uint32 // of the level that the count has reached
}

// FindCaptchas returns the first captchas among some keys, up to a number. It looks
// up only counters that this node serves, and waits for no leader and no commit.
func FindCaptchas(e *exec.Engine, among []traffic.Key, most int) (found []CaptchaLoad) {
	var tx store.Tx
	for _, k := range among {
		if len(found) == most {
			break
		}
		name, isCounter := store.CounterName([]byte(k.Name))
		if !isCounter {
			continue
		}
		e.Peek(&tx, slot.Of(name)/store.SlotsPerShard, func() {
			key := tx.CounterKey(k.DB, name)
			counter, _ := key.Counter(store.Counter) // a key of another kind is no captcha
			if c := captchaAt(key); c != nil {
				found = append(found, CaptchaLoad{k.DB, string(name), counter.Count(), c.Terms(counter.Count()).Difficulty})
			}
		})
	}
	return found
}
