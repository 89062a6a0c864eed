// Command golang drives Go client libraries, unmodified, and prints what they decide, a line each.
// It is a module of its own so that Seep does not depend on them.
//
//	golang HOST:PORT SCENARIO
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"
)

var scenarios = map[string]func(ctx context.Context, addr string){
	"redis_rate": exercising(redisRate),
	"ulule":      exercising(ulule),
	"rueidis":    cacheWithRueidis,
	"cluster":    serveCluster,
}

func main() {
	if len(os.Args) != 3 || scenarios[os.Args[2]] == nil {
		log.Fatal("usage: golang HOST:PORT redis_rate|ulule|rueidis|cluster")
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	scenarios[os.Args[2]](ctx, os.Args[1])
}

func report(label string, values ...any) {
	fmt.Println(append([]any{label + ":"}, values...)...)
}

// check ends the run on an error: no scenario expects one.
func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
