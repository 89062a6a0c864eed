// Package migrate copies the keys of a running Redis into a running Seep, over
// the wire. Either may be a cluster.
//
// The source is only read. A key reaches the target in one step, as it was at
// one moment and with its deadline, so an import may be stopped anywhere and run
// again. A deadline is the time that the key had left, added to a reading of the
// target's clock from before that was asked: neither a slow link nor clocks that
// disagree can stretch it. Nothing is remembered of a key once its batch is done.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

const (
	// scanCount is about how many keys make a batch.
	scanCount = 500
	// batchesAtOnce lets the source, the target and this process work side by side.
	batchesAtOnce = 4
)

// Options say what to copy, and where to.
type Options struct {
	Source  Source
	Target  *redis.Options
	Replace bool // overwrite the keys that the target has already
}

// Totals count keys by what became of them. A key that SCAN repeats counts again.
type Totals struct {
	Copied int64
	Kept   int64 // the target had them already
	Gone   int64 // they expired or were deleted before they were read
	Left   int64 // they could not be carried

	Evicted int64 // by the target meanwhile, of these keys or others
}

// Done returns how many of the source's keys have been dealt with.
func (t Totals) Done() int64 { return t.Copied + t.Kept + t.Gone + t.Left }

// An Observer follows an import. Its methods are called one at a time.
type Observer interface {
	// NotCarried is given a line of printable text that says what was not carried, and why.
	NotCarried(line string)
	// Progress is called after each batch.
	Progress(Totals)
}

// Import is a source and a target that have answered and are fit for each other.
type Import struct {
	// What the source held at the start. It gives out neither scripts nor functions.
	Keys, Scripts, Functions int64

	source    *servers
	target    *target
	keyspaces []keyspace

	mu       sync.Mutex // guards the rest
	totals   Totals
	observer Observer
}

// keyspace is one database of one of the source's primaries.
type keyspace struct {
	endpoint
	keys int64
}

// Open connects to both sides, and changes neither.
func Open(ctx context.Context, o Options) (*Import, error) {
	im := &Import{source: newServers(SourceSide, o.Source.Options), target: &target{servers: newServers(TargetSide, o.Target), replace: o.Replace}}
	if err := im.open(ctx, o.Source); err != nil {
		im.Close()
		return nil, err
	}
	return im, nil
}

func (im *Import) open(ctx context.Context, source Source) error {
	seed, err := im.source.connect(ctx)
	if err != nil {
		return err
	}
	if seed["redis_mode"] == "sentinel" || seed["server_mode"] == "sentinel" {
		return errors.New("the source is a Sentinel, which has no keys; name its primary")
	}
	if db := source.Options.DB; db != 0 { // INFO shows a mistyped number as it does an empty database
		at := endpoint{source.Options.Addr, db}
		if err := im.source.client(at).Ping(ctx).Err(); err != nil {
			return im.source.failed(at.address, fmt.Errorf("database %d: %w", db, err))
		}
	}
	if err := im.target.open(ctx, seed["run_id"]); err != nil {
		return err
	}
	for _, address := range im.source.layout().primaries() {
		facts, err := im.source.info(ctx, address)
		if err != nil {
			return err
		}
		im.Scripts = max(im.Scripts, facts.number("number_of_cached_scripts"))
		im.Functions = max(im.Functions, facts.number("number_of_functions"))
		databases := facts.databases()
		for _, db := range slices.Sorted(maps.Keys(databases)) {
			if !source.OneDatabase || db == source.Options.DB {
				im.keyspaces = append(im.keyspaces, keyspace{endpoint{address, db}, databases[db]})
				im.Keys += databases[db]
			}
		}
	}
	return nil
}

// Close ends the connections.
func (im *Import) Close() {
	im.source.close()
	im.target.close()
}

// Run copies the keys. An error means that it stopped short, or may have missed some.
func (im *Import) Run(ctx context.Context, observer Observer) (Totals, error) {
	im.observer = observer
	batches, running := errgroup.WithContext(ctx)
	batches.SetLimit(1 + batchesAtOnce)
	batches.Go(func() error {
		for _, space := range im.keyspaces {
			if err := im.scan(running, space, batches); err != nil {
				return err
			}
		}
		return im.checkSlotsStayed(running)
	})
	err := batches.Wait()
	if err == nil {
		im.totals.Evicted, err = im.target.evictedSinceOpen(ctx)
	}
	return im.totals, err
}

func (im *Import) scan(ctx context.Context, space keyspace, batches *errgroup.Group) error {
	if space.db >= im.target.databases {
		im.record(Totals{Left: space.keys}, fmt.Sprintf("db %d, all its keys (%d): the target has only databases 0 to %d", space.db, space.keys, im.target.databases-1))
		return nil
	}
	from := im.source.client(space.endpoint)
	for cursor := uint64(0); ; {
		names, next, err := from.Scan(ctx, cursor, "", scanCount).Result()
		if err != nil {
			return im.source.failed(space.address, err)
		}
		if len(names) > 0 {
			batches.Go(func() error { return im.copyBatch(ctx, space.endpoint, names) })
		}
		cursor = next
		if cursor == 0 {
			return nil
		}
	}
}

// checkSlotsStayed fails if keys may have gone from a node that was yet to be
// scanned to one that had been.
func (im *Import) checkSlotsStayed(ctx context.Context) error {
	before := im.source.layout()
	if err := im.source.loadLayout(ctx); err != nil {
		return err
	}
	if !slices.Equal(before, im.source.layout()) {
		return errors.New("slots of the source moved during the import, so keys may have been missed; run it again")
	}
	return nil
}

func (im *Import) record(more Totals, left ...string) {
	im.mu.Lock()
	defer im.mu.Unlock()
	im.totals.Copied += more.Copied
	im.totals.Kept += more.Kept
	im.totals.Gone += more.Gone
	im.totals.Left += more.Left
	for _, line := range left {
		im.observer.NotCarried(line)
	}
	im.observer.Progress(im.totals)
}
