// Package plainport tests cluster-plain-port on clusters of real processes, with
// clients that know nothing of clusters.
package plainport
