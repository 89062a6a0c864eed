package migrate

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	// failoverPatience is how long a batch waits for a target cluster to serve its slots again.
	failoverPatience = 30 * time.Second
	failoverPause    = 100 * time.Millisecond
)

// copyBatch brings each of the names to its fate.
func (im *Import) copyBatch(ctx context.Context, from endpoint, names []string) error {
	keys := make([]*key, len(names))
	for i, name := range names {
		keys[i] = &key{name: name}
	}
	var troubled time.Time // since when the target has been failing
	for len(keys) > 0 {
		err := im.attempt(ctx, from, keys)
		keys = im.recordDone(from.db, keys)
		if err == nil {
			troubled = time.Time{}
			continue
		}
		if troubled.IsZero() {
			troubled = time.Now()
		}
		failure, ok := errors.AsType[*ServerError](err)
		if !ok || failure.Side != TargetSide || !im.target.clustered || time.Since(troubled) > failoverPatience || ctx.Err() != nil {
			return err
		}
		time.Sleep(failoverPause)
		_ = im.target.loadLayout(ctx) // if no node answers, the next attempt will say so
	}
	return nil
}

// attempt goes over the keys once. Some may still be pending afterwards.
func (im *Import) attempt(ctx context.Context, from endpoint, keys []*key) error {
	source := reader{im.source, from}
	if err := source.inspect(ctx, keys); err != nil {
		return err
	}
	var load []*key
	var weight int64
	for _, k := range keys {
		if k.active() && k.kind == stringKind {
			im.target.admit(k, k.length, k.length)
		}
		var err error
		switch {
		case !k.active():
		case k.kind != stringKind && (k.inParts || k.weight > im.target.maxLoad):
			err = im.copyInParts(ctx, source, k)
		case weight+k.weight > im.target.maxLoad:
			err = im.copyWhole(ctx, source, load)
			load, weight = []*key{k}, k.weight
		default:
			load, weight = append(load, k), weight+k.weight
		}
		if err != nil {
			return err
		}
	}
	return im.copyWhole(ctx, source, load)
}

// copyWhole copies keys whose values fit in memory together.
func (im *Import) copyWhole(ctx context.Context, source reader, keys []*key) error {
	if len(keys) == 0 {
		return nil
	}
	defer func() {
		for _, k := range keys {
			k.words = nil
		}
	}()
	w, err := im.target.writer(ctx, source.db, keys)
	if err != nil {
		return err
	}
	if err := source.read(ctx, keys); err != nil {
		return err
	}
	return w.write(ctx, keys)
}

// recordDone records the keys that have met their fate, and returns the others.
func (im *Import) recordDone(db int, keys []*key) []*key {
	var fates [left + 1]int64
	var lines []string
	for _, k := range keys {
		fates[k.fate]++
		if k.fate == left {
			lines = append(lines, k.describe(db))
		}
	}
	im.record(Totals{Copied: fates[copied], Kept: fates[kept], Gone: fates[gone], Left: fates[left]}, lines...)
	return slices.DeleteFunc(keys, func(k *key) bool { return k.fate != pending })
}
