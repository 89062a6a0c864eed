package exec

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAQueueReturnsWhatWasAdded(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 2)), []*Row{{Name: "a"}, {Name: "b"}, {Name: "c"}}
	var q Queue
	var added [][][]byte
	for i := range 3000 {
		args := make([][]byte, 1+random.IntN(12))
		for j := range args {
			args[j] = bytes.Repeat([]byte{byte(i + j)}, random.IntN(1<<random.IntN(15)))
		}
		q.Add(rows[i%len(rows)], args)
		added = append(added, args)
	}
	i := 0
	for cmd, args := range q.All() {
		if cmd != rows[i%len(rows)] || !slices.EqualFunc(args, added[i], bytes.Equal) {
			t.Fatalf("command %d came back as %s %.20q", i, cmd.Name, args)
		}
		i++
	}
	if i != len(added) || q.Len() != i || q.Held() < q.used || q.Held() > 2*q.used {
		t.Errorf("%d of %d commands came back, which use %d of %d bytes", i, q.Len(), q.used, q.Held())
	}
}
