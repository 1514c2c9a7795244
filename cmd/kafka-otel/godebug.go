// Java takes a certificate with a negative serial number, and some private authorities issue them.
//go:debug x509negativeserial=1

package main
