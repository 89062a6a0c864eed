package main

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"seep/test/seeptest"
)

func TestLimit(t *testing.T) {
	seep := seeptest.Start(t)
	handler := limit(seep.Client(3), http.HandlerFunc(hello))
	expect := func(status int, retryAfter string) {
		t.Helper()
		got := httptest.NewRecorder()
		handler.ServeHTTP(got, httptest.NewRequest(http.MethodGet, "/", nil))
		if got.Code != status || got.Header().Get("Retry-After") != retryAfter {
			t.Fatalf("got %d with %v, want %d with Retry-After %q", got.Code, got.Header(), status, retryAfter)
		}
	}
	for range 10 {
		expect(http.StatusOK, "")
	}
	seep.Advance(500 * time.Millisecond)
	expect(http.StatusTooManyRequests, "60")
	seep.Stop()
	expect(http.StatusOK, "")
}
