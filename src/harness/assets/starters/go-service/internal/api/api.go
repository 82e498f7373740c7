// Package api holds the service's routes.
package api

import (
	"fmt"
	"net/http"
)

// Routes gives the handler of every request.
func Routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "ok")
	})
	return mux
}
