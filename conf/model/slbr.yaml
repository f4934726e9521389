# SLBR (Liang et al., 2021).
family: slbr
width: 8 # 32 at size=paper
