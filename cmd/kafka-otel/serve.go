package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"
)

// serve returns nil once ctx has ended.
func serve(ctx context.Context, f *flags, metrics, page http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(context.WithoutCancel(ctx), "tcp", f.listen)
	if err != nil {
		return fmt.Errorf("-listen: %w", err)
	}
	log.Printf("serving http://%s/metrics, and a status page at http://%[1]s/", listener.Addr())
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	mux.Handle("/", page)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		// A scrape in progress may finish, so that a restart does not show as a failed one.
		stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(stopping) // The process ends either way.
		return nil
	}
}
