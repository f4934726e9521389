# @package model
width: 64
