// This program serves "hello" over HTTP, ten times a minute to each address.
//
//	go run ./examples/go
//	curl -i localhost:8080
package main

import (
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/redis/go-redis/v9"
)

func main() {
	seepAddr := flag.String("seep", "127.0.0.1:6379", "the address of Seep")
	listen := flag.String("listen", "127.0.0.1:8080", "the address to serve on")
	flag.Parse()

	// No retries: a RATE.TAKE whose reply was lost may have been charged.
	seep := redis.NewClient(&redis.Options{Addr: *seepAddr, Password: os.Getenv("SEEP_REQUIREPASS"), MaxRetries: -1})
	server := &http.Server{Addr: *listen, Handler: limit(seep, http.HandlerFunc(hello)), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func hello(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "hello") }

// limit lets through ten requests a minute from each address, and all while Seep is unreachable.
func limit(seep *redis.Client, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		address, _, _ := net.SplitHostPort(r.RemoteAddr)
		reply, err := seep.Do(r.Context(), "RATE.TAKE", "hello:"+address, 10, 60).Int64Slice()
		if err != nil {
			log.Print("not limiting: ", err)
		} else if allowed, retryMillis := reply[0] == 1, reply[3]; !allowed {
			w.Header().Set("Retry-After", fmt.Sprint((retryMillis+999)/1000))
			http.Error(w, "too many requests", http.StatusTooManyRequests)
			return
		}
		next.ServeHTTP(w, r)
	})
}
