package commands

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestAQueueReturnsWhatWasAdded(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 2)), newTable().all
	var q queue
	var added [][][]byte
	for i := range 3000 {
		args := make([][]byte, 1+random.IntN(12))
		for j := range args {
			args[j] = bytes.Repeat([]byte{byte(i + j)}, random.IntN(1<<random.IntN(15)))
		}
		q.add(rows[i%len(rows)], args)
		added = append(added, args)
	}
	i := 0
	for cmd, args := range q.all() {
		if cmd != rows[i%len(rows)] || !slices.EqualFunc(args, added[i], bytes.Equal) {
			t.Fatalf("command %d came back as %s %.20q", i, cmd.name, args)
		}
		i++
	}
	if i != len(added) || q.length() != i || q.size() < q.used || q.size() > 2*q.used {
		t.Errorf("%d of %d commands came back, which use %d of %d bytes", i, q.length(), q.used, q.size())
	}
}
