package resp

const (
	// window is the most requests that are parsed ahead of being run.
	window = 32
	// maxShort is the largest number in the headers of a short request.
	maxShort = 99
)

// shortRequests reads whole requests whose headers have one or two digits, as
// nearly all do, and returns their size. It stops at anything else, and leaves
// that to the general parser, which also finds the errors.
func (p *Parser) shortRequests(buf []byte) (size int) {
	args, rest := p.args, buf
	for len(p.requests) < window {
		first := len(args)
		count, skip := shortHeader(rest, '*')
		if count <= 0 {
			break
		}
		for rest = rest[skip:]; count > 0; count-- {
			n, skip := shortHeader(rest, '$')
			end := skip + n
			if n < 0 || len(rest) < end+2 || rest[end] != '\r' || rest[end+1] != '\n' {
				p.args = args[:first]
				return size
			}
			args, rest = append(args, rest[skip:end:end]), rest[end+2:]
		}
		p.requests = append(p.requests, args[first:len(args):len(args)])
		size = len(buf) - len(rest)
	}
	p.args = args
	return size
}

// shortHeader returns the number in a header and the header's size, or -1.
func shortHeader(h []byte, kind byte) (n, size int) {
	if len(h) < 5 || h[0] != kind || h[1]-'0' > 9 {
		return -1, 0
	}
	if n = int(h[1] - '0'); h[2] == '\r' && h[3] == '\n' {
		return n, 4
	}
	if n > 0 && h[2]-'0' <= 9 && h[3] == '\r' && h[4] == '\n' {
		return n*10 + int(h[2]-'0'), 5
	}
	return -1, 0
}
