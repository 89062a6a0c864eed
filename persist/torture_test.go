//go:build torture

package persist_test

// How far the seeded tests go in `make torture`.
const (
	damagePlaces = 100
	cutsPerPoint = 12
	modelSeeds   = 60
	killRounds   = 240
)
