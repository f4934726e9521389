# @package model
width: 32
