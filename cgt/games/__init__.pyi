from .generators import random_ndcs as random_ndcs
from .generators import random_uniform as random_uniform
