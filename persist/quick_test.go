//go:build !torture

package persist_test

// How far the seeded tests go in `make test`.
const (
	damagePlaces = 2
	cutsPerPoint = 1
	modelSeeds   = 2
	killRounds   = 4
)
