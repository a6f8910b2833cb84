apiVersion: v2
name: shop
description: A Model with two related charms, for Helm, Argo CD or Flux to deploy
version: 0.1.0
