//go:build !torture

package simulation

const defaultSeeds = 16
