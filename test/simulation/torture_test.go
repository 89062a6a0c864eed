//go:build torture

package simulation

const defaultSeeds = 3000
