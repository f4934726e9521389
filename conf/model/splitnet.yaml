# SplitNet (Cun and Pun, 2021).
family: splitnet
width: 8 # 32 at size=paper
