package slot

import "testing"

func TestOf(t *testing.T) {
	for key, want := range map[string]int{
		"":                     0,
		"a":                    15495,
		"foo":                  12182,
		"123456789":            12739,
		"counter:000000123456": 13483,
		"{foo}bar":             12182,
		"x{foo}{bar}":          12182,
		"foo{}{bar}":           8363,
		"foo{{bar}}":           4015,
		"foo{bar":              15278,
	} {
		if got := Of([]byte(key)); got != want {
			t.Errorf("the slot of %q is %d, want %d", key, got, want)
		}
	}
}

func TestEverySlotHasATag(t *testing.T) {
	for slot := range Count {
		if got := Of([]byte(Tag(slot))); got != slot {
			t.Fatalf("the tag of slot %d hashes to %d", slot, got)
		}
	}
}
