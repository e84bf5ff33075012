package server

import (
	_ "embed"
	"net/http"

	"github.com/labstack/echo/v4"
)

//go:generate go run ./contract

var (
	//go:embed contract/openapi.json
	openAPI []byte

	//go:embed contract/timeline.schema.json
	timelineSchema []byte
)

func serveContract(contract []byte) echo.HandlerFunc {
	return func(c echo.Context) error { return c.JSONBlob(http.StatusOK, contract) }
}
