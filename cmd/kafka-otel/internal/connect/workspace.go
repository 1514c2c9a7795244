//go:build tidy

// This file is never built. It makes ./tidy keep a recent cloud.google.com/go in go.mod.
//
// In a clone's workspace the library's dependencies bring in a version of that module from 2018, which still
// holds the package compute/metadata. Go would then find that package in two modules, and refuse to build.

package connect

import _ "cloud.google.com/go/civil"
