package slot

// Map says which node serves which slots, as clients are told.
type Map struct {
	Nodes  []Node
	Ranges []Range // in order of slot
	Self   int     // the index in Nodes of the node that answers
}

// Node is a server that clients can dial.
type Node struct {
	ID   string // 40 hexadecimal digits
	Host string
	Port int
}

// Range is a run of slots that one node serves.
type Range struct {
	First, Last int
	Node        int // an index in Map.Nodes
}
