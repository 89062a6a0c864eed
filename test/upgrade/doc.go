// Package upgrade tests this build against the released one, which it builds
// from the repository's history: directories that pass from one to the other,
// and clusters that have both. The tests need the build tag compat.
package upgrade
